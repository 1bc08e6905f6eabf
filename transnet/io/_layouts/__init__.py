"""The layouts that programs and archives write. `table.py` lists them."""
