"""Users' own garments and hangers, from mesh files with no annotation."""
