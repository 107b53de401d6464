package openstacksim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	taskField     = "OS-EXT-STS:task_state"
	zoneField     = "OS-EXT-AZ:availability_zone"
	launchedField = "OS-SRV-USG:launched_at"
)

func computeKinds() map[string]collection {
	return map[string]collection{
		"images":           {service: "image", many: "images"},
		"flavors":          {service: "compute", one: "flavor", many: "flavors"},
		"os-keypairs":      {service: "compute", one: "keypair", many: "keypairs"},
		"os-server-groups": {service: "compute", one: "server_group", many: "server_groups", creatable: "name policy policies", create: (*Cloud).createServerGroup},
		"types":            {service: "volumev3", one: "volume_type", many: "volume_types"},
		"servers": {
			service: "compute", one: "server", many: "servers", updatable: "name description",
			creatable: "name description flavorRef imageRef networks metadata tags key_name availability_zone config_drive user_data block_device_mapping_v2",
			create:    (*Cloud).createServer, finish: (*Cloud).finishServer,
			remove: func(_ *Cloud, server Item, _ request) *refusal {
				if server[taskField] != "deleting" {
					server[taskField] = "deleting"
					later(server, changeTime)
				}
				return nil
			},
			actions: map[string]func(*Cloud, Item, request) (Item, *refusal){"tags": tagServer},
		},
		"volumes": {
			service: "volumev3", one: "volume", many: "volumes", updatable: "name description",
			creatable: "name description size imageRef volume_type availability_zone metadata",
			create:    (*Cloud).createVolume, remove: removeVolume,
			finish: func(c *Cloud, volume Item, _ time.Time) {
				if volume["status"] == "deleting" {
					c.drop("volumes", volume)
				}
				volume["status"] = "available"
			},
		},
	}
}

// microversion returns the minor version of Nova's API that a request asks for.
func (r request) microversion() int {
	minor := 1
	// Without the header, Nova speaks 2.1.
	_, _ = fmt.Sscanf(r.header.Get("OpenStack-API-Version"), "compute 2.%d", &minor)
	return minor
}

func (c *Cloud) createServerGroup(fields Item, r request) (Item, *refusal) {
	name := "policies"
	if r.microversion() >= 64 {
		name = "policy"
	}
	policy := strings.Trim(fields.Text(name), "[]")
	if fields.unknownField("name "+name) != "" || policy == "" || (strings.HasPrefix(policy, "soft-") && r.microversion() < 15) {
		return nil, badRequest("Invalid input for field/attribute server_group.")
	}
	return c.add("os-server-groups", fields), nil
}

var novaMetadataKey = regexp.MustCompile(`^[a-zA-Z0-9_:. -]{1,255}$`)

func checkServerTags(tags []string) *refusal {
	for _, tag := range tags {
		if len([]rune(tag)) > 60 || strings.ContainsAny(tag, "/,") {
			return badRequest("Invalid input for field/attribute tags. Value: %s.", tag)
		}
	}
	return nil
}

func tagServer(_ *Cloud, server Item, r request) (Item, *refusal) {
	if status := server.Text("status"); status == "BUILD" || status == "ERROR" {
		return nil, conflict("", "Cannot 'update tags' instance %s while it is in %s", server.ID(), status)
	}
	refused := checkServerTags(r.body.Texts("tags"))
	if refused == nil {
		server.set("tags", r.body["tags"])
	}
	return r.body, refused
}

func (c *Cloud) checkServer(fields Item, r request) *refusal {
	for key := range fields.Child("metadata") {
		if !novaMetadataKey.MatchString(key) {
			return badRequest("Invalid input for field/attribute metadata. '%s' does not match any of the regexes.", key)
		}
	}
	boots := slices.ContainsFunc(fields.Children("block_device_mapping_v2"), func(disk Item) bool { return disk.Text("boot_index") == "0" })
	switch zone, _, _ := strings.Cut(fields.Text("availability_zone"), ":"); {
	case r.microversion() < 52 && fields["tags"] != nil:
		return badRequest("Additional properties are not allowed ('tags' was unexpected)")
	case len(fields.Text("user_data")) > 65535:
		return badRequest("Invalid input for field/attribute user_data. Value: %s is too long", fields.Text("user_data"))
	case c.find("flavors", fields.Text("flavorRef")) == nil:
		return badRequest("Flavor %s could not be found.", fields.Text("flavorRef"))
	case (!boots || fields["imageRef"] != nil) && c.find("images", fields.Text("imageRef")) == nil:
		return badRequest("Can not find requested image")
	case fields["key_name"] != nil && c.find("os-keypairs", fields.Text("key_name")) == nil:
		return badRequest("Invalid key_name provided.")
	case zone != "" && !slices.Contains(c.state.Zones, zone):
		return badRequest("The requested availability zone is not available")
	}
	return checkServerTags(fields.Texts("tags"))
}

func (c *Cloud) createServer(fields Item, r request) (Item, *refusal) {
	if refused := c.checkServer(fields, r); refused != nil {
		return nil, refused
	}
	var ports, volumes []Item
	for _, network := range fields.Children("networks") {
		port := c.find("ports", network.Text("port"))
		if port == nil {
			return nil, badRequest("Port id %s could not be found.", network.Text("port"))
		} else if port["device_id"] != "" {
			return nil, conflict("", "Port %s is still in use.", port.ID())
		}
		ports = append(ports, port)
	}
	for _, disk := range fields.Children("block_device_mapping_v2") {
		if disk["source_type"] != "volume" {
			continue
		}
		volume := c.find("volumes", disk.Text("uuid"))
		if volume["status"] != "available" {
			return nil, badRequest("Invalid volume: volume '%s' status must be 'available'. Currently in '%s'", disk.Text("uuid"), volume.Text("status"))
		}
		volumes = append(volumes, volume)
	}
	server := c.add("servers", Item{
		"name": fields["name"], "description": fields["description"], "tags": fields.list("tags"), "metadata": fields["metadata"], "key_name": fields["key_name"],
		"status": "BUILD", taskField: "scheduling", zoneField: "", launchedField: nil, "addresses": Item{}, "hostId": "",
		"_request": fields, "_hints": r.body["os:scheduler_hints"], "_region": r.region, "_fails": c.faults.noValidHost,
	})
	later(server, buildTime)
	for _, port := range ports {
		port["device_id"], port["device_owner"] = server.ID(), "compute:nova"
	}
	for _, volume := range volumes {
		volume["status"], volume["_server"] = "in-use", server.ID()
	}
	return server, nil
}

func (c *Cloud) finishServer(server Item, at time.Time) {
	switch {
	case server[taskField] == "deleting":
		c.dropServer(server)
	case server["_fails"] == true:
		server["status"] = "ERROR"
		server.set("fault", Item{"code": 500, "message": "No valid host was found. There are not enough hosts available."})
	default:
		zone, _, _ := strings.Cut(server.Child("_request").Text("availability_zone"), ":")
		server["status"], server[zoneField] = "ACTIVE", cmp.Or(zone, c.state.Zones[0])
		server[launchedField], server["_started"] = at.UTC().Format("2006-01-02T15:04:05.000000"), at.Format(time.RFC3339Nano)
	}
	server[taskField] = nil
}

// dropServer frees its ports, which outlive it, and its volumes unless they were to go with it.
func (c *Cloud) dropServer(server Item) {
	for _, port := range c.having("ports", "device_id", server.ID()) {
		port["device_id"], port["device_owner"] = "", ""
	}
	for _, disk := range server.Child("_request").Children("block_device_mapping_v2") {
		if volume := c.find("volumes", disk.Text("uuid")); volume != nil {
			if volume["status"], volume["_server"] = "available", nil; disk["delete_on_termination"] == true {
				c.drop("volumes", volume)
			}
		}
	}
	c.drop("servers", server)
}

func (c *Cloud) createVolume(fields Item, _ request) (Item, *refusal) {
	switch volumeType := fields.Text("volume_type"); {
	case fields.number("size") < 1:
		return nil, badRequest("Invalid input for field/attribute size.")
	case fields["imageRef"] != nil && c.find("images", fields.Text("imageRef")) == nil:
		return nil, badRequest("Invalid image identifier or unable to access requested image.")
	case volumeType != "" && len(c.having("types", "name", volumeType)) == 0:
		return nil, notFound("Volume type", volumeType)
	}
	volume := c.add("volumes", fields.withDefaults(Item{"status": "creating"}))
	later(volume, changeTime)
	return volume, nil
}

func removeVolume(_ *Cloud, volume Item, _ request) *refusal {
	if status := volume["status"]; status != "available" && status != "error" {
		return badRequest("Invalid volume: Volume status must be available or error and must not be migrating, attached, or have snapshots.")
	}
	volume["status"] = "deleting"
	later(volume, changeTime)
	return nil
}
