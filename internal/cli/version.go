package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  bulkhead version",
		Args:    expect(0, 0),
		Run: func(*cobra.Command, []string) {
			version := ""
			if build, ok := debug.ReadBuildInfo(); ok {
				version = build.Main.Version
			}
			a.out.Sayf("bulkhead %s (%s, %s/%s, state format %d)", cmp.Or(version, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH, statedir.Format)
		},
	}
}
