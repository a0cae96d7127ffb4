"""Small graphs of TensorFlow's ops and public functions, in each form that it saves."""
