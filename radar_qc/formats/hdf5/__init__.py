"""HDF5 through h5py's low-level calls, which are several times quicker on a radar file's many small objects."""
