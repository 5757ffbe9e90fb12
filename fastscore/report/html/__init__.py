"""Reports as one offline HTML file."""
