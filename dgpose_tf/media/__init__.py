"""Pictures and video as upright RGB pixels."""
