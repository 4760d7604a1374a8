"""The live loop: from a source's frames to steady answers and a row of figures a second."""
