infer_add_test(hdf5_test hdf5_file_test.cc)
target_include_directories(hdf5_test SYSTEM PRIVATE ${INFER_HDF5_INCLUDE_DIR})
target_link_libraries(hdf5_test PRIVATE ${INFER_HDF5_LIBRARY})

# For compare_with_h5py.py.
add_executable(hdf5_listing listing.cc)
infer_set_test_options(hdf5_listing)
target_link_libraries(hdf5_listing PRIVATE infer_internal)
