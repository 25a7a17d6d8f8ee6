-- The last catalog documents from an intake, in a shared dict. The dict survives a reload and a worker crash,
-- so a new worker can serve requests without an intake.
local json = require("edge.lib.json")

local dict = ngx.shared.catalog

local catalog_snapshot = {}

--- Stores a document, or deletes it if document is nil.
---@param kind "sale"|"asset"|"state"
---@param name string
---@param document table|nil
function catalog_snapshot.store_document(kind, name, document)
    -- safe_set evicts no other document. If it fails, it has still removed the outdated one.
    local ok, err = dict:safe_set(kind .. " " .. name, document and json.encode(document))
    if not ok then
        ngx.log(ngx.ERR, "cannot store ", kind, " ", name, " in the catalog snapshot: ", err,
            "; it requires an intake after a reload")
    end
end

--- Returns the stored documents of one kind, by name.
---@param kind "sale"|"asset"|"state"
---@return table<string, table>
function catalog_snapshot.load_documents(kind)
    local documents = {}
    for _, key in ipairs(dict:get_keys(0)) do
        local name = key:match("^" .. kind .. " (.*)")
        local document_json = name and dict:get(key)
        if document_json then
            documents[name] = json.decode(document_json)
        end
    end
    return documents
end

return catalog_snapshot
