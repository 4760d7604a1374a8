"""The shots that the page takes, for every task that learns on the board."""
