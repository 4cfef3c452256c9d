"""The HTML pages. Each is one file that opens with no network.

A map, a search's result or a modelling run enters, and the text of a page leaves. Start at map_report.py.
The store calls showing.py whenever it writes a map. The templates and their scripts are in assets/.
"""
