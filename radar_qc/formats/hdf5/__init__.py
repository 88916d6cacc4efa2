"""HDF5, read through h5py's low-level calls and laid out by us: both are quicker on a radar file's small objects."""
