name: Binary
description: Puts the binary of this run's build job where the scripts in .ci look for it

runs:
  using: composite
  steps:
    - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with: {name: binary, path: target/release}
    - shell: bash
      run: chmod +x target/release/mcproof
