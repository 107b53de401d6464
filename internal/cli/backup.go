package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/engine/transfer"
	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

const passphraseUsage = "file whose first line is the passphrase"

func (a *app) backupCommand() *cobra.Command {
	var keys []string
	var passphraseFile string
	cmd := &cobra.Command{
		Use:   "backup FILE (--recipient KEY | --passphrase-file FILE)",
		Short: "Write the store to one encrypted file",
		Long:  "Write the store, or the namespace given with -n, to one file that is encrypted with age. - is standard output.",
		Example: `  age-keygen -o key.txt
  bulkhead backup clusters.age --recipient "$(age-keygen -y key.txt)"`,
		Args: expect(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			recipients, err := recipientsOf(keys, passphraseFile)
			if err != nil {
				return err
			}
			return a.inSession(cmd.Context(), func(s *session) error { return s.backup(cmd.Context(), args[0], a.scope(cmd), recipients) })
		},
	}
	cmd.Flags().StringArrayVarP(&keys, "recipient", "r", nil, "age public key to encrypt for; may be repeated")
	cmd.Flags().StringVar(&passphraseFile, "passphrase-file", "", passphraseUsage)
	return cmd
}

func readPassphrase(path string) (string, error) {
	text, err := os.ReadFile(path)
	line, _, _ := strings.Cut(string(text), "\n")
	if line = strings.TrimSuffix(line, "\r"); err == nil && line == "" {
		err = fmt.Errorf("%s starts with an empty line; put the passphrase there", path)
	}
	if err != nil {
		return "", fmt.Errorf("--passphrase-file: %w", err)
	}
	return line, nil
}

func recipientsOf(keys []string, passphraseFile string) ([]age.Recipient, error) {
	if (len(keys) == 0) == (passphraseFile == "") {
		return nil, errors.New("a backup holds the clusters' keys, so it is always encrypted; pass either --recipient or --passphrase-file")
	}
	if len(keys) > 0 {
		recipients, err := age.ParseRecipients(strings.NewReader(strings.Join(keys, "\n")))
		if err != nil {
			// The library's words would quote a private key that was given by mistake.
			return nil, errors.New("--recipient takes a public key that starts with age1; 'age-keygen -y' prints it")
		}
		return recipients, nil
	}
	passphrase, err := readPassphrase(passphraseFile)
	if err != nil {
		return nil, err
	}
	recipient, err := age.NewScryptRecipient(passphrase)
	return []age.Recipient{recipient}, err
}

func (s *session) backup(ctx context.Context, path, scope string, recipients []age.Recipient) error {
	if s.store == nil {
		return fmt.Errorf("%s holds no store, so there is nothing to back up; check --state-dir", s.dir)
	}
	source := s.asEnd()
	source.Namespace = scope
	backup, err := transfer.TakeBackup(ctx, source)
	if err != nil {
		return err
	}
	backup.Sandbox = s.sandbox
	var file bytes.Buffer
	if err := backup.Write(&file, recipients...); err != nil {
		return err
	}
	if path == "-" {
		_, err = file.WriteTo(s.out)
	} else {
		err = statedir.Dir(filepath.Dir(path)).Write(filepath.Base(path), file.Bytes())
	}
	if err == nil {
		s.notices.Sayf("Backed up %s.", ui.Count(len(backup.Objects), "object"))
	}
	return err
}

func (a *app) restoreCommand() *cobra.Command {
	var identityFile, passphraseFile string
	cmd := &cobra.Command{
		Use:   "restore FILE (--identity FILE | --passphrase-file FILE)",
		Short: "Put a backup's clusters into the store",
		Long: `Put a backup's clusters into the store. It makes no cloud call, and leaves alone a cluster that the store has already.

No other store may still run these clusters. After an interruption, the same command resumes.`,
		Example: "  bulkhead restore clusters.age --identity key.txt",
		Args:    expect(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			identities, err := identitiesOf(identityFile, passphraseFile)
			if err != nil {
				return err
			}
			backup, err := a.readBackup(args[0], identities)
			if err != nil {
				return fmt.Errorf("read %s: %w", args[0], err)
			}
			return a.inStore(cmd.Context(), func(s *session) error { return s.restore(cmd.Context(), backup) })
		},
	}
	cmd.Flags().StringVarP(&identityFile, "identity", "i", "", "file with the age private key")
	cmd.Flags().StringVar(&passphraseFile, "passphrase-file", "", passphraseUsage)
	return cmd
}

func identitiesOf(identityFile, passphraseFile string) ([]age.Identity, error) {
	if (identityFile == "") == (passphraseFile == "") {
		return nil, errors.New("pass either --identity or --passphrase-file, as the backup was encrypted")
	}
	if passphraseFile != "" {
		passphrase, err := readPassphrase(passphraseFile)
		if err != nil {
			return nil, err
		}
		identity, err := age.NewScryptIdentity(passphrase)
		return []age.Identity{identity}, err
	}
	text, err := os.ReadFile(identityFile)
	if err != nil {
		return nil, fmt.Errorf("--identity: %w", err)
	}
	identities, err := age.ParseIdentities(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("--identity: %s holds no age private key; name the file that age-keygen wrote", identityFile)
	}
	return identities, nil
}

func (a *app) readBackup(path string, identities []age.Identity) (*transfer.Backup, error) {
	in := a.in
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	backup, err := transfer.ReadBackup(in, identities...)
	if err == nil && backup.Sandbox != a.sandbox {
		err = errors.New("simulated clusters and real ones stay apart; pass --sandbox exactly if the backup was made with it")
	}
	return backup, err
}

func (s *session) restore(ctx context.Context, backup *transfer.Backup) error {
	kept, err := backup.Restore(ctx, s.asEnd())
	if err != nil {
		return err
	}
	for _, cluster := range kept {
		s.notices.Sayf("Cluster %s is in this store already, and was left as it is.", cluster.Name)
	}
	s.out.Sayf("Restored the backup of %s.", backup.TakenAt.Format(time.RFC3339))
	return nil
}
