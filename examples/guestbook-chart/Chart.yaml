apiVersion: v2
name: "guestbook"
description: "A Helm chart for example.com/guestbook"
type: application

# Publishing takes both versions from the git tag, so a release needs no commit here.
# appVersion is also the image's default tag.
version: 0.1.0
appVersion: "0.1.0"

# Add your own fields below: home, sources, maintainers, keywords, annotations.
keywords:
  - operator
