"""From a picture's file to pixels."""
