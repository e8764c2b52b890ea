"""Chat logs, with one reader a file. A new one also needs a line in `formats/detection.py`."""
