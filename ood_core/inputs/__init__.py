"""From a source to `Outputs`, and into a pack. A kind of input is a folder with a `kind.py`."""
