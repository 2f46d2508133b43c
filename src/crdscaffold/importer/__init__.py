"""Works out the values, templates and data that make a chart give a source's objects.

Nothing here reads or writes a file. `draft.build` is the way in.
"""
