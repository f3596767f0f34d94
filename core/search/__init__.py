"""The search: a hidden Markov model over directed links, solved by one sweep per fix."""
