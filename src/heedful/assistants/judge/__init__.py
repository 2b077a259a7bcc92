"""Everything around the judge: who is asked, with whose consent, when, and at what cost."""
