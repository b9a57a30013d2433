"""Features of many parts of one image: its windows, or its labelled regions."""
