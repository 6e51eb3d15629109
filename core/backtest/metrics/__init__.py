"""Every metric, defined once, in one module for each kind of answer."""
