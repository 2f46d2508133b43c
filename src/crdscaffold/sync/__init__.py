"""The chart's generated data: CRDs, their index and revisions, roles and webhooks."""
