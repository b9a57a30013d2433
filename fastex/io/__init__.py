"""Files in and out.

- `reading` opens any path or array as a `source`, of which `bands` chooses what to measure.
- `arrays` and `formats` are the kinds of source.
- `labels` reads label images, and `folders` finds images and their classes.
- `writing` replaces a file whole, or not at all.
"""
