"""report.html: one file that shows a survey in a browser, offline."""
