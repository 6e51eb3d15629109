-- Tells the submitter a job's likely wait and run time, and a safe time limit, from Slackwater.
-- Put it beside slurm.conf, and set JobSubmitPlugins=lua. It needs curl, and never rejects a job.

local URL = {{ url | lua }}
-- If the service has a token: a file, readable by SlurmUser, with "Authorization: Bearer TOKEN".
local HEADER_FILE = nil
-- If true, a job that names no time limit gets the safe one, which kills about 1 in 100.
local SET_MISSING_LIMIT = false
-- slurmctld holds its locks meanwhile, so a service that fails is then left alone for a while.
local TIMEOUT_S, PAUSE_S = 0.1, 30

local paused_until = 0

local function given(number, absent)
    if number and number > 0 and number < (absent or slurm.NO_VAL) then return number end
end

local function shell_word(text)
    return "'" .. text:gsub("'", "'\\''") .. "'"
end

local function json_of(fields)
    local parts = {}
    for name, value in pairs(fields) do
        if type(value) == "number" then
            value = string.format("%.0f", value)
        else
            local function escaped(char) return string.format("\\u%04x", char:byte()) end
            value = '"' .. value:gsub("[%z\1-\31\"'\\]", escaped) .. '"'
        end
        parts[#parts + 1] = '"' .. name .. '":' .. value
    end
    return "{" .. table.concat(parts, ",") .. "}"
end

local function partition_of(job, partitions)
    if job.partition then return job.partition, partitions[job.partition:match("[^,]*")] end
    for name, partition in pairs(partitions) do
        if partition.flag_default == 1 then return name, partition end
    end
end

local function gpus_in(tres)
    local total = 0
    for item in (tres or ""):gmatch("[^,]+") do
        if item:match("^gres[:/]gpu%f[^%w]") then
            total = total + (tonumber(item:match("[:=](%d+)$")) or 1)
        end
    end
    return total
end

-- The job as sacct will later show it, as far as that is known now.
local function describe(job, partitions)
    local name, partition = partition_of(job, partitions)
    local nodes, cpus = given(job.min_nodes) or 1, given(job.min_cpus) or 1
    local minutes = given(job.time_limit)
    if partition and job.time_limit == slurm.NO_VAL then
        minutes = given(partition.default_time) or given(partition.max_time)
    end
    local per_cpu, per_node = given(job.min_mem_per_cpu), given(job.min_mem_per_node)
    local mebibytes = per_cpu and per_cpu * cpus or per_node and per_node * nodes
    local gpus = math.max(
        gpus_in(job.tres_per_job),
        gpus_in(job.tres_per_node) * nodes,
        gpus_in(job.tres_per_task) * (given(job.num_tasks) or 1)
    )
    local is_held = job.priority == 0 or job.dependency or job.begin_time > os.time()
    return {
        tenant = job.user_name,
        account = job.account or job.default_account,
        qos = job.qos or job.default_qos,
        name = job.name,
        category = name,
        nodes = nodes,
        cpu_request = math.max(cpus, nodes),
        memory_request = mebibytes and mebibytes * 2 ^ 20,
        gpu_request = given(gpus),
        time_limit_s = minutes and minutes * 60,
        eligible = is_held and math.max(job.begin_time, os.time()) or nil,
    }
end

-- The status and body of the answer. The status is 000 if none came.
local function ask(body)
    local command = {
        "curl -q --silent --noproxy '*' --write-out '%{http_code}' --max-time " .. TIMEOUT_S,
        HEADER_FILE and "--header " .. shell_word("@" .. HEADER_FILE) or "",
        "--header 'Content-Type: application/json' --data-binary " .. shell_word(body),
        shell_word(URL .. "/v1/slurm/advice"),
    }
    local pipe = assert(io.popen(table.concat(command, " ") .. " 2>/dev/null"))
    local output = pipe:read("*a") or ""
    pipe:close()
    return output:sub(-3), output:sub(1, -4)
end

local function advise(job, partitions)
    if os.time() < paused_until then return end
    local body = json_of(describe(job, partitions))
    if #body > 16384 then return end
    local status, answer = ask(body)
    if status == "400" or status == "422" then return end -- only this job is odd
    local minutes, message = answer:match("^(%d+)\n([^\n]*)\n$")
    if status ~= "200" or not minutes then
        paused_until = os.time() + PAUSE_S
        slurm.log_info("slackwater: no advice (status %s); pausing for %d s", status, PAUSE_S)
        return
    end
    if SET_MISSING_LIMIT and job.time_limit == slurm.NO_VAL and given(tonumber(minutes)) then
        job.time_limit = tonumber(minutes)
        message = message .. " That limit has been set."
    end
    if message ~= "" then slurm.log_user("%s", message) end
end

function slurm_job_submit(job, partitions, uid)
    local worked, fault = pcall(advise, job, partitions)
    if not worked then slurm.log_info("slackwater: %s", tostring(fault)) end
    return slurm.SUCCESS
end

function slurm_job_modify(job, record, partitions, uid)
    return slurm.SUCCESS
end
