# The Skills extension. Its requirements apply to a server that declares it.

- id: skills-can-be-listed-and-got
  level: must
  section: ext-skills-negotiation
  revisions: modern
  rule: A server with the extension declares `resources`, and implements skills/list and skills/get.
  why: Hosts call both as soon as they see the declaration.
  checks:
    - ext-skills/declares-resources
    - ext-skills/list-works
    - ext-skills/get-works

- id: skill-entries-have-their-shape
  level: must
  section: ext-skills-entries
  revisions: modern
  rule: An entry has the `uri` of its SKILL.md, that file's whole frontmatter, and `resources`.
  why: A host builds its registry from entries, and refuses a skill whose file says something else.
  checks: [ext-skills/shape, ext-skills/frontmatter-matches]

- id: skills-keep-to-their-format
  level: must
  section: ext-skills-format
  revisions: modern
  rule: A skill has a name and a description as the Agent Skills specification defines them.
  why: Hosts refuse any other skill.
  checks: [ext-skills/name-is-valid, ext-skills/description-is-valid]

- id: skill-uris-hold-the-name
  level: must
  section: ext-skills-mapping
  revisions: modern
  rule: The URI of a skill ends in its name and then SKILL.md, and each of its files is a resource.
  why: Hosts take the name from the URI, and resolve references against it.
  checks: [ext-skills/uri-ends-in-name, ext-skills/files-can-be-read]

- id: skill-names-are-unique
  level: should
  section: ext-skills-names
  revisions: modern
  rule: The skills in a listing have different names.
  why: A host otherwise has to distinguish skills with the same name by their paths.
  checks: [ext-skills/names-are-unique]

- id: manifests-are-exact
  level: must
  section: ext-skills-manifest
  revisions: modern
  rule: A manifest names every file of its skill once, with SKILL.md and those of nested skills, and nothing else.
  why: A host reads only what the manifest names, and binds the user's approval to it.
  checks: [ext-skills/manifest-is-its-own, ext-skills/manifest-is-complete]

- id: manifests-describe-the-bytes
  level: must
  section: ext-skills-integrity
  revisions: modern
  rule: Each file has the size and the SHA-256 digest that its manifest gives.
  why: A host must not use a file that differs.
  checks: [ext-skills/digests-are-well-formed, ext-skills/files-match]

- id: skills-are-within-limits
  level: should
  section: ext-skills-limits
  revisions: modern
  rule: A skill has at most 512 files and 16 MiB.
  why: No host has to load a larger one.
  checks: [ext-skills/within-limits]

- id: skill-resources-are-described
  level: should
  section: ext-skills-metadata
  revisions: modern
  rule: As a resource, SKILL.md is `text/markdown`, with the name and the description of its frontmatter.
  why: That is all that a host without the extension sees of the skill.
  checks: [ext-skills/is-markdown, ext-skills/resource-is-described]

- id: unknown-skills-are-invalid-params
  level: must
  section: ext-skills-errors
  revisions: modern
  rule: An unknown skill, file or directory returns -32602, as does a file that is read as a directory.
  why: Hosts ask skills/get whether a URI is a skill.
  checks:
    - ext-skills/unknown-skill
    - ext-skills/unknown-file
    - ext-skills/unknown-directory

- id: skill-directories-can-be-read
  level: must
  section: ext-skills-directories
  revisions: modern
  rule: With `directoryRead`, each directory of a skill returns all its direct children, and subdirectories are `inode/directory`.
  why: Instructions often name a directory, and leave the choice of file to the model.
  checks: [ext-skills/directory-has-its-children]

- id: unlisted-skills-can-be-got
  level: must
  section: ext-skills-negotiation
  revisions: modern
  rule: skills/get also answers for the skills that a partial listing leaves out.
  unobservable: A client does not know their URIs.

- id: skills-use-their-scheme
  level: should
  section: ext-skills-mapping
  revisions: modern
  rule: Skills have `skill://` URIs, unless another scheme is native to the server.
  unobservable: A client cannot tell what is native to a server.
