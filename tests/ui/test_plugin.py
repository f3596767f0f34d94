import subprocess
import sys

# In a process of its own, because unloading forgets the modules that the other tests hold.
LOAD_AND_UNLOAD = """
import sys, unittest.mock
sys.modules['mock'] = unittest.mock  # the name by which QGIS 3.22 asks for it
from qgis import utils
from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QEvent
from qgis.testing.mocked import get_iface

utils.iface = get_iface()
utils.available_plugins = ["celltrail"]
widgets = set(QgsApplication.allWidgets())
assert utils.loadPlugin("celltrail") and utils.startPlugin("celltrail")
assert "celltrail.ui.dock" not in sys.modules
utils.plugins["celltrail"].action.trigger()
assert "celltrail.ui.dock" in sys.modules
assert utils.unloadPlugin("celltrail")
QgsApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
left = [name for name in sys.modules if name.startswith("celltrail")]
left += [widget for widget in QgsApplication.allWidgets() if widget not in widgets]
print("left:", left, flush=True)
"""


def test_the_dock_is_built_on_first_use_and_unloading_leaves_no_module_and_no_widget():
    done = subprocess.run([sys.executable, "-c", LOAD_AND_UNLOAD], capture_output=True, text=True)
    assert "left: []" in done.stdout, done.stderr
