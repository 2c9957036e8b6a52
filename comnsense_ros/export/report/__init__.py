"""The page that shows a survey in a browser: offline as report.html, and in `comnsense view`."""
