"""Where generations are kept: in a folder, on a Chroma server or in memory."""
