"""Brings a chart up to its sources: read everything, decide, and give one tree of files.

`job.prepare` is the way in. Only `inputs` reads the disk, and nothing here writes to it.
"""
