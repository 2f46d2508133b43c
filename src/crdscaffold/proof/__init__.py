"""Renders a chart in many ways, and finds what it lacks of its source or leaves dangling."""
