# The Skills extension. Most checks examine the exploration, which lists the skills, gets each one and reads its files.

- id: ext-skills/declares-resources
  title: A server with skills declares resources
  fix: Add `resources` to the capabilities.
  caught-by: [skills-without-resources]
  applies: &skills {capability: extensions.io.modelcontextprotocol/skills}
  watch: {of: [hello], at: result.capabilities, expect: {resources: {$absent: false}}}

- id: ext-skills/list-works
  title: skills/list returns a result
  fix: Implement it, even if the list is empty.
  caught-by: [skills-cannot-be-listed]
  applies: *skills
  watch: {of: [skill-list], must-answer: true, expect: {result: {resultType: complete}}}

- id: ext-skills/shape
  title: Each entry has a uri, a frontmatter with a name and a description, and resources
  fix: Send `resources` as a list of uri, digest and size, or as "dynamic".
  caught-by: [skill-lacks-manifest, skill-file-lacks-size]
  applies: *skills
  shape: [ListSkillsResult.*, GetSkillResult.*, Skill.*, Frontmatter.*, SkillFile.*, ReadDirectoryResult.*]

- id: ext-skills/get-works
  title: skills/get returns the entry of each listed skill
  fix: Look the skill up by the URI of its SKILL.md.
  caught-by: [listed-skill-is-unknown]
  applies: *skills
  rule: skill-get-gives-it
  otherwise: &none the server lists no skill

- id: ext-skills/uri-ends-in-name
  title: The URI of a skill ends in its name and SKILL.md
  fix: Name the skill's directory after the `name` in its frontmatter.
  caught-by: [skill-is-renamed]
  applies: *skills
  rule: skill-uri-ends-in-name
  otherwise: *none

- id: ext-skills/name-is-valid
  title: The name of a skill is lower-case words joined by hyphens
  fix: Use a name such as `pdf-forms`, of up to 64 characters.
  caught-by: [skill-name-has-capitals]
  applies: *skills
  rule: skill-name-is-valid
  otherwise: *none

- id: ext-skills/description-is-valid
  title: The description of a skill has 1 to 1,024 characters
  fix: Describe briefly what the skill does, and when to use it.
  caught-by: [skill-description-is-empty]
  applies: *skills
  rule: skill-description-is-valid
  otherwise: *none

- id: ext-skills/names-are-unique
  title: No two listed skills share a name
  fix: Rename one of them.
  caught-by: [skills-share-a-name]
  applies: *skills
  rule: skill-names-unique
  otherwise: *none

- id: ext-skills/manifest-is-its-own
  title: A manifest names each file once, and none outside the skill
  fix: List the files below the skill's directory.
  caught-by: [manifest-climbs-out, manifest-repeats-a-file]
  applies: *skills
  rule: skill-manifest-is-its-own
  otherwise: &no-manifest the server lists no skill with a manifest

- id: ext-skills/manifest-is-complete
  title: A manifest names SKILL.md, and every known file in the skill's directory
  fix: List the whole directory, including nested skills.
  caught-by: [manifest-is-empty, manifest-lacks-a-file]
  applies: *skills
  rule: skill-manifest-is-complete
  otherwise: *no-manifest

- id: ext-skills/digests-are-well-formed
  title: Each digest is sha256 in lower-case hexadecimal
  fix: Write `sha256:` and then the 64 digits.
  caught-by: [digest-lacks-its-prefix]
  applies: *skills
  rule: skill-digests-are-well-formed
  otherwise: *no-manifest

- id: ext-skills/within-limits
  title: A skill has at most 512 files and 16 MiB
  fix: Split it, or serve large data as other resources.
  caught-by: [skill-is-too-large]
  applies: *skills
  rule: skill-is-within-limits
  otherwise: *no-manifest

- id: ext-skills/files-can-be-read
  title: resources/read returns each file of a skill
  fix: Serve every URI that a manifest names.
  caught-by: [skill-file-is-missing]
  applies: *skills
  watch: {of: [skill-read], must-answer: true, expect: {result: {contents: {$min-length: 1}}}}
  otherwise: *none

- id: ext-skills/files-match
  title: Each file has the size and the digest in its manifest
  fix: Hash exactly the bytes that are served, including their line endings.
  caught-by: [skill-file-changes-line-endings]
  applies: *skills
  needs: [ext-skills/shape, ext-skills/digests-are-well-formed]
  rule: skill-files-match
  otherwise: *no-manifest

- id: ext-skills/frontmatter-matches
  title: The frontmatter of an entry equals that of its SKILL.md
  fix: Copy every field unchanged.
  caught-by: [frontmatter-is-curated]
  applies: *skills
  rule: skill-frontmatter-matches
  otherwise: *none

- id: ext-skills/is-markdown
  title: SKILL.md has the type text/markdown
  fix: Set `mimeType`.
  caught-by: [skill-is-plain-text]
  applies: *skills
  watch:
    of: [skill-read]
    at: result.contents.*
    where: {uri: {$regex: "/SKILL\\.md$"}}
    expect: {mimeType: {$regex: "^text/markdown *(;|$)"}}
  otherwise: *none

- id: ext-skills/resource-is-described
  title: In resources/list, SKILL.md has the name and the description of its skill
  fix: Take both from the frontmatter.
  caught-by: [skill-resource-has-file-name]
  applies: *skills
  rule: skill-resource-is-described
  otherwise: resources/list contains no skill

- id: ext-skills/unknown-skill
  title: skills/get of a URI that is not a skill returns -32602
  fix: Use -32602, also for a supporting file.
  caught-by: [unknown-skill-is-internal-error]
  applies: *skills
  connection: extended
  steps:
    - {request: skills/get, params: {uri: "skill://${missing}/SKILL.md"}, expect: &invalid {error: {code: -32602}}}
    - {request: skills/get, params: {uri: "${skill-file}"}, optional: true, expect: *invalid}

- id: ext-skills/unknown-file
  title: Reading a file that a skill does not have returns -32602
  fix: Answer as for any unknown resource.
  caught-by: [unknown-skill-file-is-empty]
  applies: *skills
  connection: extended
  steps:
    - {read: "${skill.folder}/${missing}.md", expect: *invalid}

- id: ext-skills/directory-has-its-children
  title: Reading a directory of a skill returns its direct children
  fix: List files and subdirectories, the latter as inode/directory. Do not recurse.
  caught-by: [directory-is-recursive, subdirectory-has-no-type]
  applies: &directories {capability: extensions.io.modelcontextprotocol/skills.directoryRead}
  rule: skill-directory-has-children
  otherwise: *none

- id: ext-skills/unknown-directory
  title: Reading a URI that is not a directory returns -32602
  fix: Use -32602 for a file, and for a path that does not exist.
  caught-by: [file-is-an-empty-directory]
  applies: *directories
  connection: extended
  steps:
    - {request: resources/directory/read, params: {uri: "${skill.uri}"}, expect: *invalid}
    - {request: resources/directory/read, params: {uri: "${skill.folder}/${missing}"}, expect: *invalid}
