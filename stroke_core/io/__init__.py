"""Reading files into tables of raw values. Nothing here depends on what the data mean."""
