"""One module a format. Each has `recognises(file)` and `read(file)`, and some have `write`."""
