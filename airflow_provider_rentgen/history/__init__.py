"""What ran, under which task, and what it touched. Plans and graphs both rest on it."""
