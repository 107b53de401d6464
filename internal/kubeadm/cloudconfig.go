package kubeadm

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"unicode/utf8"

	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
)

// cloudConfig is the part of cloud-init's schema that a KubeadmConfig can fill.
type cloudConfig struct {
	Files       []cloudFile        `yaml:"write_files"`
	Boot        []text             `yaml:"bootcmd,omitempty"`
	Run         []text             `yaml:"runcmd"`
	NTP         *cloudNTP          `yaml:"ntp,omitempty"`
	Users       []cloudUser        `yaml:"users,omitempty"`
	Disks       map[text]cloudDisk `yaml:"disk_setup,omitempty"`
	Filesystems []cloudFilesystem  `yaml:"fs_setup,omitempty"`
	Mounts      [][]text           `yaml:"mounts,omitempty"`
}

type cloudFile struct {
	Path        text  `yaml:"path"`
	Owner       text  `yaml:"owner,omitempty"`
	Permissions text  `yaml:"permissions,omitempty"`
	Encoding    text  `yaml:"encoding,omitempty"`
	Append      *bool `yaml:"append,omitempty"`
	Content     text  `yaml:"content"`
}

type cloudNTP struct {
	Enabled *bool  `yaml:"enabled,omitempty"`
	Servers []text `yaml:"servers,omitempty"`
}

type cloudUser struct {
	Name         text   `yaml:"name"`
	Gecos        text   `yaml:"gecos,omitempty"`
	Groups       text   `yaml:"groups,omitempty"`
	Home         text   `yaml:"homedir,omitempty"`
	Inactive     bool   `yaml:"inactive,omitempty"`
	Shell        text   `yaml:"shell,omitempty"`
	Password     text   `yaml:"passwd,omitempty"`
	PrimaryGroup text   `yaml:"primary_group,omitempty"`
	LockPassword *bool  `yaml:"lock_passwd,omitempty"`
	Sudo         text   `yaml:"sudo,omitempty"`
	Keys         []text `yaml:"ssh_authorized_keys,omitempty"`
}

type cloudDisk struct {
	TableType text `yaml:"table_type,omitempty"`
	// Layout is a boolean, or a list of partitions.
	Layout    any   `yaml:"layout"`
	Overwrite *bool `yaml:"overwrite,omitempty"`
}

type cloudFilesystem struct {
	Device     text `yaml:"device"`
	Filesystem text `yaml:"filesystem"`
	Label      text `yaml:"label,omitempty"`
	// Partition is a number, or a word such as "auto".
	Partition any    `yaml:"partition,omitempty"`
	Overwrite *bool  `yaml:"overwrite,omitempty"`
	Replace   text   `yaml:"replace_fs,omitempty"`
	Options   []text `yaml:"extra_opts,omitempty"`
}

func newCloudConfig(spec *bootstrapv1.KubeadmConfigSpec, files []bootstrapv1.File, command string) cloudConfig {
	config := cloudConfig{
		Boot:  texts(spec.BootCommands),
		Run:   texts(slices.Concat(spec.PreKubeadmCommands, []string{command}, spec.PostKubeadmCommands)),
		Disks: map[text]cloudDisk{},
	}
	for _, file := range files {
		config.Files = append(config.Files, newCloudFile(file))
	}
	if spec.NTP.IsDefined() {
		config.NTP = &cloudNTP{Enabled: spec.NTP.Enabled, Servers: texts(spec.NTP.Servers)}
	}
	for _, user := range spec.Users {
		config.Users = append(config.Users, cloudUser{
			Name: text(user.Name), Gecos: text(user.Gecos), Groups: text(user.Groups), Home: text(user.HomeDir),
			Inactive: isTrue(user.Inactive), Shell: text(user.Shell), Password: text(user.Passwd), PrimaryGroup: text(user.PrimaryGroup),
			LockPassword: user.LockPassword, Sudo: text(user.Sudo), Keys: texts(user.SSHAuthorizedKeys),
		})
	}
	for _, disk := range spec.DiskSetup.Partitions {
		config.Disks[text(disk.Device)] = cloudDisk{TableType: text(disk.TableType), Layout: layout(disk), Overwrite: disk.Overwrite}
	}
	for _, filesystem := range spec.DiskSetup.Filesystems {
		config.Filesystems = append(config.Filesystems, newCloudFilesystem(filesystem))
	}
	for _, mount := range spec.Mounts {
		config.Mounts = append(config.Mounts, texts(mount))
	}
	return config
}

func newCloudFile(file bootstrapv1.File) cloudFile {
	// A Secret may hold bytes that a YAML string cannot.
	if file.Encoding == bootstrapv1.Gzip || (file.Encoding == "" && !utf8.ValidString(file.Content)) {
		file.Content = base64.StdEncoding.EncodeToString([]byte(file.Content))
		if file.Encoding == bootstrapv1.Gzip {
			file.Encoding = bootstrapv1.GzipBase64
		} else {
			file.Encoding = bootstrapv1.Base64
		}
	}
	return cloudFile{
		Path: text(file.Path), Owner: text(file.Owner), Permissions: text(file.Permissions),
		Encoding: text(file.Encoding), Append: file.Append, Content: text(file.Content),
	}
}

func newCloudFilesystem(in bootstrapv1.Filesystem) cloudFilesystem {
	out := cloudFilesystem{
		Device: text(in.Device), Filesystem: text(in.Filesystem), Label: text(in.Label),
		Overwrite: in.Overwrite, Replace: text(in.ReplaceFS), Options: texts(in.ExtraOpts),
	}
	if number, err := strconv.Atoi(in.Partition); err == nil {
		out.Partition = number
	} else if in.Partition != "" {
		out.Partition = text(in.Partition)
	}
	return out
}

// partitionCodes holds the MBR type bytes, which cloud-init also translates for GPT.
var partitionCodes = map[string]string{
	bootstrapv1.PartitionTypeNTFS: "07", bootstrapv1.PartitionTypeFat32: "0c", bootstrapv1.PartitionTypeLinuxSwap: "82",
	bootstrapv1.PartitionTypeLinux: "83", bootstrapv1.PartitionTypeLinuxExtended: "85", bootstrapv1.PartitionTypeLVM: "8e",
	bootstrapv1.PartitionTypeLinuxRAID: "fd",
}

func layout(disk bootstrapv1.Partition) any {
	if len(disk.DiskLayout) == 0 {
		return isTrue(disk.Layout)
	}
	var parts []any
	for _, part := range disk.DiskLayout {
		if part.PartitionType == "" {
			parts = append(parts, part.Percentage)
		} else {
			parts = append(parts, []any{part.Percentage, text(cmp.Or(partitionCodes[part.PartitionType], part.PartitionType))})
		}
	}
	return parts
}
