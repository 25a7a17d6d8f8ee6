local lfs = require("lfs")

-- A module may require modules of its own layer and of earlier layers.
local EDGE_LAYERS = {
    "contract", "shared", "edge/lib", "edge/auth", "edge/limits", "edge/clients", "edge/cache", "edge/telemetry",
    "edge/orders", "edge/handlers", "edge",
}
local REDIS_LAYERS = { "contract", "shared", "redis/lib", "redis" }

local function list_modules(directory, modules)
    for name in lfs.dir("lua/" .. directory) do
        local path = directory .. "/" .. name
        if name:find("%.lua$") then
            table.insert(modules, (path:gsub("%.lua$", "")))
        elseif not name:find("^%.") and lfs.attributes("lua/" .. path, "mode") == "directory" then
            list_modules(path, modules)
        end
    end
    return modules
end

--- Returns the paths of the project's modules that module requires. Third-party modules are omitted.
local function list_dependencies(module)
    local dependencies = {}
    for line in io.lines("lua/" .. module .. ".lua") do
        for name in line:gmatch('require%("([%w_.]+)"%)') do
            if lfs.attributes("lua/" .. name:match("^[^.]+")) then
                table.insert(dependencies, (name:gsub("%.", "/")))
            end
        end
    end
    return dependencies
end

local function get_layer_index(layers, module)
    for index, directory in ipairs(layers) do
        if directory == module:match("^(.*)/") then
            return index
        end
    end
    error(module .. " is in none of the layers " .. table.concat(layers, ", "))
end

local function list_violations(layers, root_directory)
    local modules, violations = list_modules(root_directory, {}), {}
    assert.is_true(#modules > 0)
    for _, module in ipairs(modules) do
        local layer_index = get_layer_index(layers, module)
        for _, dependency in ipairs(list_dependencies(module)) do
            if get_layer_index(layers, dependency) > layer_index then
                table.insert(violations, module .. " requires " .. dependency)
            end
        end
    end
    return violations
end

describe("import direction", function()
    it("follows the layers in lua/edge, lua/shared and lua/redis", function()
        assert.same({}, list_violations(EDGE_LAYERS, "edge"))
        assert.same({}, list_violations(EDGE_LAYERS, "shared"))
        assert.same({}, list_violations(REDIS_LAYERS, "redis"))
    end)

    it("is reported as violated when two layers are swapped", function()
        local violations = list_violations({ "contract", "redis/lib", "shared" }, "redis/lib")
        assert.matches("redis/lib/buyers requires shared/record", table.concat(violations, "\n"), 1, true)
    end)
end)
