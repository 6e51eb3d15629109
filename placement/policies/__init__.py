"""Online policies: who goes next, how much it gets and where it goes."""
