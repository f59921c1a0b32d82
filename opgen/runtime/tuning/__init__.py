"""What a call needs of tuning: its key, the entries that suit it, and recording."""
