"""The parts of a run that every learner shares: its budget, champion, metrics and folder."""
