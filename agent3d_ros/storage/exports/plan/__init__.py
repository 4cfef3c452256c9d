"""A map enters, and a floor plan to print leaves, as one SVG file for each sheet of paper.

Start at files.py. storeys.py has what is drawn, in metres. sheets.py lays that out on paper, and svg.py draws it.
"""
