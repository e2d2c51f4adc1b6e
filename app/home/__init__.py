"""The Home tab, which draws on the pages of several features."""
