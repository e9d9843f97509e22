"""Reading users' CSV and NumPy files, and writing cells that are safe to open in a spreadsheet."""
