# Artifact Hub's metadata for this chart's repository. Once you fill it in, publishing pushes it
# beside the chart, which lets you claim the repository and become a verified publisher.
#
# repositoryID: the ID in Artifact Hub's control panel
# owners:
#   - name: your name
#     email: the address that you sign in with
