"""The kinds of model that ``train``, ``evaluate``, ``predict`` and ``map`` take.

A new kind is a package that gives a `Kind`, and an entry in `table.KINDS`.
"""
