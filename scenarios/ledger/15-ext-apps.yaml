# The Apps extension. Its requirements apply to a server that has an App tool or resource, whether or not it declares the extension.

- id: app-tools-name-a-page
  level: must
  section: ext-apps-discovery
  rule: A tool's `_meta.ui` matches its schema, and the resource that it names exists.
  why: The host shows an empty frame, or gives the model a tool that was meant for the page.
  checks: [ext-apps/tool-shape, ext-apps/page-exists]

- id: app-pages-are-html
  level: must
  section: ext-apps-content
  rule: The page of an app has a `ui://` URI and the type `text/html;profile=mcp-app`, is HTML, and has settings of the right shape.
  why: Hosts render nothing else.
  checks:
    - ext-apps/uri-has-scheme
    - ext-apps/page-has-type
    - ext-apps/page-is-html
    - ext-apps/resource-shape

- id: app-pages-are-html5
  level: should
  section: ext-apps-content
  rule: A page is a valid HTML5 document, which begins with a doctype. The specification says MUST, but browsers render a page without one.
  why: A browser may lay such a page out by older rules.
  checks: [ext-apps/page-has-doctype]

- id: app-pages-are-listed-as-such
  level: should
  section: ext-apps-resources
  rule: A page has its MIME type in resources/list too.
  why: Hosts that fetch pages ahead find them by it.
  checks: [ext-apps/page-is-listed-with-type]

- id: app-policies-take-effect
  level: advice
  section: ext-apps-resources
  rule: "`csp` and `permissions` are set on the resource, and each domain is one origin."
  why: Hosts look for them nowhere else, and may drop a domain that contains a separator. The page then cannot load what it needs.
  checks: [ext-apps/domains-are-origins, ext-apps/policy-is-on-the-page]

- id: app-links-are-nested
  level: should
  section: ext-apps-discovery
  rule: A tool names its page in `_meta.ui.resourceUri`. The flat key is deprecated.
  why: Hosts will stop reading the flat key.
  checks: [ext-apps/link-is-nested]

- id: app-tools-return-content
  level: must
  section: ext-apps-servers
  rule: A tool with a page returns meaningful `content` as well.
  why: The model sees the content, and not the page.
  checks: [ext-apps/result-has-content]

- id: app-tools-fall-back-to-text
  level: should
  section: ext-apps-servers
  rule: A tool with a page works with text alone.
  why: Many hosts have no Apps.
  checks: [ext-apps/result-has-text]

- id: app-tools-follow-capabilities
  level: should
  section: ext-apps-servers
  rule: A server looks at the client's capabilities before it offers tools with pages.
  unobservable: Such a tool is an ordinary one to a host without Apps, so offering it to all does not show that the server never looked.
