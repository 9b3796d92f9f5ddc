package results

import (
	"os"
	"path/filepath"
)

// pytestMetadata returns the files by which pytest finds hooks/epicloop_pytest.py
// for itself. A plugin that was asked for by name would fail any command that
// sets its own PYTHONPATH.
func pytestMetadata() map[string]string {
	const folder = "hooks/epicloop_pytest-1.dist-info/"
	return map[string]string{
		folder + "METADATA":         "Metadata-Version: 2.1\nName: epicloop-pytest\nVersion: 1\n",
		folder + "entry_points.txt": "[pytest11]\nepicloop = epicloop_pytest\n",
	}
}

func withPlugin(env []string, folder string) []string {
	path := filepath.Join(folder, "hooks")
	if own := getenv(env, "PYTHONPATH"); own != "" {
		path = own + string(os.PathListSeparator) + path
	}
	return setenv(env, "PYTHONPATH", path)
}

// pytest brings the plugin back to a command such as "PYTHONPATH=src pytest".
func (s shim) pytest(args []string) int {
	s.env = withPlugin(s.env, s.folder)
	return s.become(args)
}
