# The Apps extension. These checks examine the exploration, which lists, reads and calls again with the extension declared.

- id: ext-apps/tool-shape
  title: A tool's _meta.ui has a string resourceUri, and a visibility made of model and app
  fix: Write `visibility` as a list, such as ["app"].
  caught-by: [visibility-is-a-word]
  shape: [AppTool.*]
  otherwise: &none the server has no tool or resource of an app

- id: ext-apps/uri-has-scheme
  title: The page of an app has a ui:// URI
  fix: Serve the HTML as a resource, and use that resource's URI.
  caught-by: [app-is-a-web-address]
  rule: app-uri-has-scheme
  otherwise: *none

- id: ext-apps/page-exists
  title: resources/read returns each page
  fix: Register the resource under exactly the URI that the tool names.
  caught-by: [app-page-is-missing]
  watch: {of: [app-read], must-answer: true, expect: {result: {contents: {$min-length: 1}}}}
  otherwise: *none

- id: ext-apps/page-has-type
  title: A page has the type text/html;profile=mcp-app
  fix: Set that `mimeType` in the contents, with no space.
  caught-by: [app-page-is-plain-html]
  rule: app-page-has-type
  otherwise: &no-page no page of an app was read

- id: ext-apps/page-is-html
  title: A page is HTML
  fix: Send the document itself, not its path or URL.
  caught-by: [app-page-is-a-path]
  rule: app-page-is-html
  otherwise: *no-page

- id: ext-apps/page-has-doctype
  title: A page begins with the doctype of HTML5
  fix: Begin it with <!DOCTYPE html>.
  caught-by: [app-page-is-a-fragment]
  needs: [ext-apps/page-is-html]
  rule: app-page-has-doctype
  otherwise: *no-page

- id: ext-apps/page-is-listed-with-type
  title: A listed page has the type text/html;profile=mcp-app in resources/list too
  fix: Set `mimeType` where the resource is registered.
  caught-by: [app-page-is-listed-as-html]
  rule: app-page-is-listed-with-type
  otherwise: resources/list contains no page that a tool names

- id: ext-apps/resource-shape
  title: A page's _meta.ui has lists of domains, and an object for each permission
  fix: 'Write a permission as {"camera": {}}.'
  caught-by: [permission-is-boolean]
  shape: [AppResource.*, AppPolicy.*, AppPermissions.*]
  otherwise: no page of an app has settings

- id: ext-apps/domains-are-origins
  title: Each item of a csp list is one origin
  fix: Put each origin in a separate item.
  caught-by: [domains-are-joined]
  rule: app-domains-are-sources
  otherwise: no page of an app declares a domain

- id: ext-apps/policy-is-on-the-page
  title: No tool has a csp or permissions
  fix: Move them to `_meta.ui` of the resource's contents.
  caught-by: [policy-is-on-the-tool]
  watch:
    of: [app-list]
    at: result.tools.*
    where: {_meta: {ui: {}}}
    expect: {_meta: {ui: {csp: {$absent: true}, permissions: {$absent: true}}}}
  otherwise: *none

- id: ext-apps/link-is-nested
  title: A tool names its page in _meta.ui.resourceUri
  fix: Set `_meta.ui.resourceUri`. The flat `ui/resourceUri` key may also stay.
  caught-by: [app-link-is-flat]
  watch:
    of: [app-list]
    at: result.tools.*
    where: {_meta: {$any: [{ui/resourceUri: {$absent: false}}, {ui: {resourceUri: {$absent: false}}}]}}
    expect: {_meta: {ui: {resourceUri: {$absent: false}}}}
  otherwise: *none

- id: ext-apps/result-has-content
  title: A tool with a page returns content as well
  fix: Describe in `content` what the page shows.
  caught-by: [app-result-is-empty]
  rule: app-result-has-content
  otherwise: &no-call no tool with a page returned a result; --call-tool NAME calls one that is not read-only

- id: ext-apps/result-has-text
  title: A tool with a page returns text to a host without Apps
  fix: Add a text block.
  caught-by: [app-result-is-only-an-image]
  needs: [ext-apps/result-has-content]
  rule: app-result-has-text
  otherwise: *no-call
