"""What Harken raises. Each is also the built-in exception that a caller would expect."""


class Error(Exception):
    """The base of them all. Its text is one line that names the cause and the remedy."""


class InvalidArgumentError(Error, ValueError):
    """An option or an array makes no sense."""


class BadInputError(Error, ValueError):
    """A recording, transcript or manifest cannot be read."""


class MissingFileError(BadInputError, FileNotFoundError):
    """There is no file of that name."""


class BadModelError(Error, ValueError):
    """A model is unknown, damaged or of another kind."""


class TooLargeError(Error, ValueError):
    """Input is past a stated limit."""


class FileError(Error, OSError):
    """The file system failed."""


class NetworkError(Error, ConnectionError):
    """A model could not be downloaded."""


class DeviceError(Error, RuntimeError):
    """A device failed."""


class NoDeviceError(DeviceError):
    """The device that was asked for is absent or unusable."""


class OutOfMemoryError(Error, MemoryError):
    """The work does not fit the device's memory, or the machine's."""


class CancelledError(Error):
    """The work was stopped before its end."""
