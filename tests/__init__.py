"""A regular package, so that a dependency which installs its own `tests` cannot shadow these."""
