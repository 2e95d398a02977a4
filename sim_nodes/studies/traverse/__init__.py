"""A traverse over kilometres and days: its plan, its drive and its report."""
